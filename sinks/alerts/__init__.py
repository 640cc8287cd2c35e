"""Events sent on to an MQTT broker and to webhooks."""
