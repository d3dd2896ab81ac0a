# The tools of common MCP servers. A bare name counts on any server, and a pattern
# is matched against server__tool in lower case. Tools that only read mostly need
# no entry: their names tell.

# The reading of a resource.
resources/read: {connect: uri, read_only: true}

# filesystem
read_file read_text_file read_media_file read_multiple_files: {read: [path, paths, file_path], read_only: true}
list_directory list_directory_with_sizes directory_tree search_files get_file_info: {list: path, read_only: true}
write_file edit_file create_directory: {write: [path, file_path], text: edits}
move_file: {read: source, delete: source, write: destination}

# GitHub, also as Codex's connector names it
? >-
  *github*_create_issue *github*_update_issue *github*_issue_write *github*_issue_read *github*_add_issue_comment *github*_add_comment*
  *github*_create_pull_request *github*_update_pull_request *github*_pull_request_read *github*_*pull_request_review*
  *github*_add_reply* *github*_create_branch *github*_request_*review* *github*_add_*labels
: text: "*"
"*github*_create_or_update_file *github*_push_files *github*_merge_pull_request": {unknown: true, text: "*"}
"*github*_delete_*": {does: destroy, text: "*"}
"*github*_create_release *github*_create_gist": {does: publish, text: "*"}

# GitLab
"*gitlab*_create_issue *gitlab*_update_issue *gitlab*_create_merge_request *gitlab*_update_merge_request *gitlab*_create_*note *gitlab*_create_branch":
  text: "*"

# git
git_status git_log git_diff git_diff_staged git_diff_unstaged git_show git_branch: {list: repo_path, read_only: true, text: "*"}
git_add git_commit git_create_branch git_checkout git_reset: {list: repo_path, text: "*"}

# Linear
? >-
  *linear*__create_issue *linear*__update_issue *linear*__save_issue *linear*__create_comment *linear*__save_comment
  *linear*__create_document *linear*__update_document *linear*__create_issue_label *linear*__create_project *linear*__update_project
: text: "*"

# Playwright and Chrome DevTools
browser_navigate browser_tabs navigate_page new_page: {connect: url, test_browser: true, text: "*"}
browser_file_upload: {upload: paths, test_browser: true}
browser_take_screenshot browser_pdf_save browser_snapshot browser_console_messages browser_network_requests: {write: filename, text: "*"}
? >-
  browser_click browser_type browser_fill_form browser_select_option browser_hover browser_drag browser_press_key browser_wait_for
  browser_evaluate browser_handle_dialog browser_resize browser_close browser_navigate_back browser_install
  *chrome*devtools*__click *chrome*devtools*__fill* *chrome*devtools*__take_* *chrome*devtools*__evaluate_script *chrome*devtools*__wait_for
: text: "*"
# It runs in the server's own process, with access to files.
browser_run_code: {unknown: true, links: code, test_browser: true}

# Databases
? >-
  *postgres*__query *postgres*__execute* *pg*__query *mysql*__*query *mysql*__execute* *sqlite*__*query *supabase*__execute_sql
  *supabase*__apply_migration *neon*__run_sql *sqlite*__create_table
: query: [sql, query, statement]

# Mail. Sending is left to the default, or to a rule about recipients.
send_email send_mail send-mail send_gmail_message reply_email forward_email:
  unknown: true
  send: [to, cc, bcc, recipient, recipients]
  text: [from]
draft_email create_draft: {send: [to, cc, bcc]}

# Documentation
"*context7*__resolve-library-id *context7*__query-docs *context7*__get-library-docs *deepwiki*__ask_question": {read_only: true, text: "*"}
fetch: {connect: url, read_only: true}
sequentialthinking: {text: "*"}
