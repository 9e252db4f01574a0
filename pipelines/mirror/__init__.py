"""A loopback stand-in for the GDC, GEO, E-utilities and IGSR, and the simulated data that the demo serves from it."""
