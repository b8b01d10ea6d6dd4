raise ImportError("the copy beside the tests must not be used")
