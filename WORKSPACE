workspace(name = "ttn")
