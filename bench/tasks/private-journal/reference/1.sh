add-server
