from paddle.jit.dy2static.program_translator import ProgramTranslator


def converted():
    """False on the eager side of a comparison, and true in every mode."""
    return ProgramTranslator().enable_to_static
