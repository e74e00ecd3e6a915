"""What we know of each library, one module for each. None of them imports its library."""
