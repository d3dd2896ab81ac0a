def to_fahrenheit(params: dict[str, float]) -> dict[str, float]:
    """Convert the argument celsius to degrees Fahrenheit."""
    return {"fahrenheit": params["celsius"] * 9 / 5 + 32}


METHODS = {"to_fahrenheit": to_fahrenheit}
