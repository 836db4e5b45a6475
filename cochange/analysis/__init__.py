"""From a History to a table or a graph, one idea a file."""
