"""Calculate Excel workbooks without Excel."""
