"""The charts' colours, drawn for a light page. The style sheet swaps them in the dark."""

INK, MUTED, GRID, PAPER, HEAT = "#1c2230", "#5d6678", "#e4e7ee", "#fefefe", "#e8743b"
# One for each tokenizer: (light, dark). The first four differ under colour blindness too.
SERIES = (
    ("#2563d9", "#6ea8ff"),
    ("#d9600f", "#ffa057"),
    ("#0d9276", "#3fd0ae"),
    ("#b83f9b", "#f08bd8"),
    ("#9a7b00", "#e3c94b"),
    ("#7352d6", "#b39dff"),
    ("#d12f3f", "#ff7d88"),
    ("#0b8fb3", "#5fd3f3"),
    ("#5c8f12", "#a6d95a"),
    ("#8f5a3c", "#d1a283"),
    ("#64748b", "#aab6c8"),
    ("#23396b", "#d5e0ff"),
)
IN_THE_DARK = {INK: "#e4e8f0", MUTED: "#98a2b5", GRID: "#2a3140", PAPER: "#12161e", HEAT: "#c9531a"}
IN_THE_DARK |= dict(SERIES)


def colour(index: int) -> str:
    return SERIES[index % len(SERIES)][0]
