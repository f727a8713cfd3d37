"""Code shared by the applications that locate sound sources."""
