"""Host-side source separation: path fitting, the model-fit test and block framing."""
