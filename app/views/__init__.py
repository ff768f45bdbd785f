"""A folder for each page and for what pages share; beside them, the parts to build one from."""
