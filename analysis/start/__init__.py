"""From a folder of files, or from uploads, to a checked study."""
