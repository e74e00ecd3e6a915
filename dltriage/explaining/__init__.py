"""Reports on failures of which no live frames are left."""
