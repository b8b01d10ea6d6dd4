"""What runs inside an environment: the pytest plugin, the modes and the comparison."""
