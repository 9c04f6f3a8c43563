"""Video copy detection: which stretches of the library a clip was cut from, or was used in."""
