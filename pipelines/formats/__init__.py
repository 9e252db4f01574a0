"""Bytes to Arrow. Nothing here touches the network."""
