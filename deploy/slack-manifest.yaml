# Paste this at https://api.slack.com/apps > Create New App > From a manifest. See docs/slack.md.
display_information:
  name: Rapport
  description: An assistant that gets to know each person and keeps their confidences
features:
  bot_user:
    display_name: Rapport
    always_online: true
  app_home:
    home_tab_enabled: true
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  shortcuts:
    - name: Ask about this
      type: message
      callback_id: ask
      description: Have Rapport explain or answer this message
    - name: Why this answer
      type: message
      callback_id: why
      description: See what one of Rapport's answers was based on
    - name: Retract this answer
      type: message
      callback_id: retract
      description: For moderators, take a wrong answer out of Rapport's memory
  slash_commands:
    - command: /rapport
      description: Ask Rapport a question, or give it a command
      usage_hint: QUESTION | help
      should_escape: true # people and channels arrive as ids
oauth_config:
  scopes:
    bot:
      - app_mentions:read
      - channels:history
      - channels:read
      - chat:write
      - commands
      - files:read
      - files:write
      - groups:history
      - groups:read
      - im:history
      - im:read
      - im:write
      - mpim:history
      - mpim:read
      - reactions:read
      - users:read
settings:
  event_subscriptions:
    bot_events:
      - app_home_opened
      - app_mention
      - app_uninstalled
      - channel_archive
      - channel_deleted
      - channel_id_changed
      - channel_left
      - channel_rename
      - channel_shared
      - channel_unarchive
      - channel_unshared
      - group_archive
      - group_deleted
      - group_left
      - group_rename
      - group_unarchive
      - member_joined_channel
      - member_left_channel
      - message.channels
      - message.groups
      - message.im
      - message.mpim
      - reaction_added
      - reaction_removed
      - team_join
      - user_change
  interactivity:
    is_enabled: true # for buttons and shortcuts
  org_deploy_enabled: false
  socket_mode_enabled: true
  token_rotation_enabled: false
