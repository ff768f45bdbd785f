"""The inputs of `[biomes]`: embeddings, a class map and species plots."""
