"""Results as tables: the nodes, the splits, the rules, a row's path and a feature's gains."""
