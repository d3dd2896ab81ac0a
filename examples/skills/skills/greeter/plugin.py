# claw supplies these two modules as the skill runs.
# mypy: disable-error-code="import-not-found, untyped-decorator"
from openclaw import tool
from openclaw.types import ToolContext


@tool(name="greet", description="Greet someone.", params={"who": {"type": "string", "description": "A name.", "required": True}})
def greet(context: ToolContext, who: str) -> dict[str, str]:
    return {"greeting": f"Hello, {who}", "session": context.session_id}
