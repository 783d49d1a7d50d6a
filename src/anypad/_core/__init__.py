"""The grammar, plans and protocols that all else is written in. It imports no array library."""
