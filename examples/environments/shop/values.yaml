host: localhost
banner: Welcome
