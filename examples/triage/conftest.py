import os

# An agent needs a model when it is made. With this one, the tests need no key.
os.environ.setdefault("LLM_MODEL", "demo")
