"""Where results go: text, tables and video, the store, and MQTT."""
