"""Generated programs as data: their source, their features, and smaller forms of them."""
