"""The kinds of biomass model. `table.py` lists them, and `network.py` says what each must do."""
