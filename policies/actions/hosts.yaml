# The built-in tools of Claude Code, Codex, Gemini CLI, Cursor, Copilot, OpenCode and OpenClaw.
# The fields are those of `tools` in claw.yaml; see docs/programs.md.

# Shells
Bash bash Shell shell Monitor exec_command shell_command local_shell container.exec run_shell_command run_terminal_cmd run_in_terminal:
  run: [command, cmd]
  cwd: [workdir, cwd, dir_path, directory, working_directory]
  env: env
  description: [description, explanation, justification]
  text: "*"
PowerShell powershell: {opaque: command, description: description}
write_stdin: {run: chars, text: "*"}
write_bash: {run: input, text: "*"}
exec:
  run: command
  cwd: workdir
  env: env
  machine: node
  text: "*"
  when:
    - {if: {elevated: "true"}, does: privilege}
process terminal: {run: [data, literal, text, command], opaque: hex, text: [keys, sessionId]}

# Files
Read read view read_file view_image read_many_files NotebookRead memory_get LSP lsp image pdf:
  read: [file_path, path, filePath, absolute_path, target_file, notebook_path, paths, include]
  read_only: true
Write write create Edit edit MultiEdit multiedit NotebookEdit write_file edit_file search_replace StrReplace str_replace:
  write: [file_path, path, filePath, absolute_path, target_file, notebook_path, edits.file_path, edits.path]
  description: instruction
  text: [edits, contents]
replace: {write: [file_path, path], fuzzy: true, description: instruction}
Delete delete_file: {delete: [file_path, path, target_file]}
apply_patch ApplyPatch patch: {patch: [command, input, patch, patchText]}
Grep grep rg grep_search search_file_content: {search: [path, paths, dir_path], read_only: true, text: "*"}
Glob glob LS ls list list_dir list_directory file_search: {list: [path, paths, dir_path, target_directory], read_only: true, text: "*"}
file_fetch dir_fetch: {read: path, machine: node, read_only: true}
dir_list: {list: path, machine: node, read_only: true}
file_write: {write: path, machine: node, text: contentBase64}

# The web
WebFetch webfetch: {connect: url, description: prompt, read_only: true}
web_fetch: {connect: [url, urls], links: prompt, read_only: true}
browser: {connect: [url, targetUrl, gatewayUrl], upload: paths, write: path, machine: node, text: "*"}
canvas: {connect: [url, gatewayUrl], text: "*"}
ReadMcpResourceTool read_mcp_resource: {connect: uri, read_only: true, text: "*"}

# Tools that only search, plan or ask
WebSearch websearch web_search google_web_search codebase_search codesearch SemanticSearch memory_search tool_search tool_describe ToolSearch: &looks
  read_only: true
  text: "*"
ListMcpResourcesTool list_mcp_resources list_mcp_resource_templates ReadLints TaskGet TaskList TaskOutput BashOutput CronList: *looks
sessions_list sessions_history sessions_search session_status agents_list read_bash list_bash read_agent list_agents todoread: *looks
get_internal_docs cli_help fetch_copilot_cli_documentation: *looks
Task task Agent invoke_agent delegate_to_agent Skill skill activate_skill SlashCommand spawn_agent wait_agent close_agent resume_agent: &plans
  text: "*"
TodoWrite todowrite write_todos update_todo update_plan TaskCreate TaskUpdate TaskStop KillShell KillBash stop_bash report_intent: *plans
EnterPlanMode ExitPlanMode enter_plan_mode exit_plan_mode EnterWorktree ExitWorktree task_complete complete_task save_memory store_memory: *plans
AskUserQuestion AskQuestion ask_user request_user_input question SendMessage TeamCreate TeamDelete send_input wait: *plans
subagents sessions sessions_yield sessions_send tts CronDelete: *plans
# Copilot's own list of things to do.
sql: {query: query, description: description}
# OpenClaw's code mode. Each tool that the code calls is judged by itself.
code_mode_exec: *plans

# Wrappers
tool_call call_tool:
  wraps: {tool: [id, name, tool, tool_name], args: [args, arguments, input, params]}

# Messages
message: {send: [target, targets, to], upload: [media, path, filePath], text: [message, channel]}
conversations_send conversations_turn: {send: [target, to], text: message}

# What runs later, and what controls the host
CronCreate: {does: schedule, text: "*"}
automations cron:
  run: [job.schedule.command, job.payload.command, job.payload.argv, patch.schedule.command]
  connect: [job.delivery.url, job.delivery.webhook, gatewayUrl]
  when:
    - {if: {action: [add, create, update, edit, enable, run]}, does: schedule}
nodes:
  run: [invokeCommand, command]
  machine: node
  opaque: invokeParamsJson
plugins:
  when:
    - {if: {action: ["*able", "*install", update, upgrade, remove, reload, "set*", "config*"]}, does: change_host}
    - {if: {action: [disable, uninstall, remove], pluginId: claw}, does: control_claw}
gateway:
  when:
    - {if: {action: [config.apply, config.patch, config.set, "update.*", restart, stop]}, does: change_host}
    - {if: {action: config.get}, does: show_credential}
openclaw: {does: change_host, text: "*"}
skill_workshop:
  text: "*"
  when:
    - {if: {action: [apply, install, publish]}, does: change_host}
secrets:
  when:
    - {if: {action: [get, read, reveal, show]}, does: show_credential}
    - {if: {action: [set, delete, remove]}, does: change_host}
portal:
  when:
    - {if: {port: "*"}, does: expose}
sessions_spawn:
  text: "*"
  # Another agent's own tools do not pass through this host's hook.
  when:
    - {if: {runtime: acp}, does: skip_hooks}
