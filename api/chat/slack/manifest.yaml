# Replace fixes.example.com with the server's address.
# For Socket Mode, delete the three lines that hold it and set socket_mode_enabled to true.
display_information:
  name: fixbase
  description: Paste an error, get the fix that worked.
features:
  app_home:
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  bot_user:
    display_name: fixbase
    always_online: true
  shortcuts:
    - name: Save as a fix
      type: message
      callback_id: save_thread
      description: Save this solved thread in fixbase
  slash_commands:
    - command: /fix
      url: https://fixes.example.com/chat/slack
      description: Find the fix for an error
      usage_hint: the error message
      should_escape: true
oauth_config:
  scopes:
    bot:
      - app_mentions:read
      - channels:history
      - chat:write
      - commands
      - files:read
      - groups:history
      - im:history
      - users:read
settings:
  event_subscriptions:
    request_url: https://fixes.example.com/chat/slack
    bot_events:
      - app_mention
      - message.channels
      - message.groups
      - message.im
  interactivity:
    is_enabled: true
    request_url: https://fixes.example.com/chat/slack
  socket_mode_enabled: false
  token_rotation_enabled: false
