"""Tools with no statistics in them: text formulas, a link's pieces, quadrature, Lanczos, fast products."""
