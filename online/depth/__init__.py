"""How far away people are: from a stereo pair, or from the plane that they stand on."""
