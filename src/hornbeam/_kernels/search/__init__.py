"""Step 2: find a node's best split, its competitors and its surrogates."""
