"""One viewer per page or panel."""
