# Reached only from other compiled modules.
