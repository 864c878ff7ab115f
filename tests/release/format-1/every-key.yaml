agent:
  system_prompt: ""
  personalities:
    reviewer: Read what you are shown as a careful reviewer would.
    host:
      description: Shown in the list that /personality prints.
      system_prompt: You welcome newcomers to a gardening club.
      tone: warm
      style: short paragraphs
  context_dir: none
  max_steps: 25
display:
  personality: none
  personal_choice: true
model:
  name: claude-sonnet-5-6
  utility: claude-haiku-5-5
  base_url: none
  effort: default
  max_tokens: 16000
  prices:
    my-local-model: {input: 0, output: 0}
platforms:
  telegram:
    allow: []
    admins: []
    allow_chats: []
    moderators: false
    chats:
      "-1001234567890": listen
    api_url: none
  discord:
    allow: []
    admins: []
    allow_chats: []
    allow_roles: []
    moderators: false
    threads: true
    chats:
      "1100000000000000001": all
    places:
      lobby: [1100000000000000001, 1100000000000000002]
    api_url: none
  slack:
    allow: []
    admins: []
    allow_chats: []
    allow_workspaces: []
    moderators: false
    chats:
      C0123456789: listen
    places:
      lobby: [C0123456789, C0123456790]
    api_url: none
session:
  idle_after: 30m
  max_age: 1d
  compress_at_tokens: 60000
memory:
  recall_tokens: 1500
  semantic: true
  semantic_model: Xenova/all-MiniLM-L6-v2
  retention: none
honcho:
  url: none
  workspace: rapport
  context_tokens: 800
  recall_deadline: 0.5s
  observation:
    user: {observeMe: true, observeOthers: true}
    ai: {observeMe: true, observeOthers: true}
  dialectic:
    depth: 1
    levels: [low]
    every_turns: 10
    daily_cap: 200
tools:
  reminders: true
  web_search: false
  web_fetch: false
  code_execution: false
mcp:
  calendar:
    command: calendar-mcp
    args: [--read-only]
    env:
      CALENDAR_TOKEN: ${CALENDAR_TOKEN}
    allow: admins
    confirm: false
    timeout: 60s
  wiki:
    url: https://wiki.example.org/mcp
    headers:
      Authorization: Bearer ${WIKI_TOKEN}
voice:
  model: openai/whisper-base
  max_length: 5m
redis:
  url: none
database:
  url: none
limits:
  messages_per_minute: 20
  daily_spend_per_person: 2
  daily_budget: 50
  concurrent_turns: 256
  reminders_per_person: 25
health:
  host: 127.0.0.1
  port: 8642
log:
  level: info
  format: auto
