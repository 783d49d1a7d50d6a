"""anypad, timed side by side with a plain copy and with each library's own pad."""
