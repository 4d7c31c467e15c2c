"""From a folder of results to a checked submission tree and its reports."""
