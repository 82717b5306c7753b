"""From a paste to ranked records and a verdict."""
