"""The interface: command line and dashboard. It shows what `analysis` computes."""
