"""The estimators' methods, one mixin per topic. Each checks arguments and calls a lower layer."""
