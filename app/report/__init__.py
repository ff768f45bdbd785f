"""A study as one HTML file that opens offline and prints. It is drawn by `app.plots`."""
