"""stallmap beside nvbandwidth and Comm|Scope. docs/peers.md describes the method."""
