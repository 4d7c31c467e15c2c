"""The client of an OpenAI-compatible server, and the backend that measures one under LoadGen."""
