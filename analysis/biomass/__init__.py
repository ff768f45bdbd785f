"""Above-ground biomass models on embeddings, and the maps that they predict."""
