"""The nox sessions that a plain `nox` leaves out. noxfile.py loads them."""
