"""What a fit produces: the tree as frozen flat arrays, and the facts that give it meaning."""
