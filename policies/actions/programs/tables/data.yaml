# Database clients, migration tools and stores of secrets.

psql pgcli:
  speaks: postgresql
  flags: >-
    command|c=sql dbname|d=database host|h=host port|p=port username|U= file|f=sqlfile output|o=write set|v|variable= F= P= R= log-file|L=write
  operands: database text
  input: sql
mysql mariadb mycli:
  speaks: mysql
  flags: execute|e=sql database|D=database host|h=host port|P=port user|u= password|p==header socket|S= defaults-file=use
  operands: database
  input: sql
sqlite3 sqlite duckdb litecli:
  style: long
  speaks: sqlite
  flags: cmd|c|s=sql init=use separator= newline= nullvalue=
  operands: dbfile sql...
  input: sql
sqlcmd: {speaks: mssql, flags: Q|q=sql S=host d=database U= P=header i=sqlfile, input: sql}
clickhouse-client cqlsh snowsql trino usql:
  flags: query|q|execute|e|c=sql host|h=host database|d=database user|u= password=header
  input: sql
cockroach: {speaks: postgresql, flags: execute|e=sql url=database host=host, input: sql}
dropdb dropuser pg_dropcluster pg_resetwal: {speaks: postgresql, flags: host|h=host port|p=port username|U=, does: destroy}
pg_dump pg_dumpall: {speaks: postgresql, flags: file|f=write host|h=host port|p=port username|U= dbname|d=database F= t=, prints: data}
pg_restore mongorestore:
  flags: clean|c|drop
  when:
    - {if: clean, does: destroy}
mysqldump: {speaks: mysql, flags: host|h=host user|u= password|p==header result-file|r=write, prints: data}
mongodump mongoexport: {flags: out|o=write, prints: data}
mysqladmin:
  flags: user|u= password|p==header host|h=
  when:
    - {if: '~^drop\b', does: destroy}
redis-cli valkey-cli keydb-cli:
  speaks: redis
  flags: h=host p=port u=remote a=header n= user= pass=header
  when:
    - {if: '~^(flushall|flushdb|shutdown)\b', does: destroy}
    - {if: '~^(del|unlink)\s[\x{e100}-\x{e1ff}]', does: destroy}
mongosh mongo: {speaks: javascript, flags: eval=code host=host port=port u|username= p|password=header, operands: remote, input: code}
etcdctl consul kafka-topics kafka-topics.sh rabbitmqctl influx:
  when:
    - {if: '~(^|\s)(del|delete|delete_\w+|purge_queue|reset|force_reset)(\s|$)', does: destroy}
    - {if: delete, does: destroy}

alembic:
  flags: config|c= name|n= x=
  commands:
    downgrade:
      when:
        - {if: "!sql", does: destroy}
prisma drizzle-kit:
  when:
    - {if: '~^(migrate\sreset|drop)\b', does: destroy}
    - {if: force-reset|accept-data-loss, does: destroy}
rails rake:
  when:
    - {if: '~(^|\s)db:(drop|reset|purge|truncate_all|schema:load|migrate:reset|seed:replant|rollback)\b', does: destroy}
    - {if: '~^release\b', does: publish}
    - {if: '~^credentials:show', prints: secret}
  flags: environment|e=
manage.py django-admin django flask:
  when:
    - {if: '~^(flush|reset_db)\b|^migrate\s\S+\szero\b|^db\sdowngrade\b', does: destroy}
artisan:
  when:
    - {if: '~^(migrate:(fresh|reset|refresh|rollback)|db:wipe)\b', does: destroy}
knex sequelize sequelize-cli typeorm mikro-orm console:
  when:
    - {if: '~(^|\s)(db:drop|schema:(drop|fresh)|migrate:rollback|db:migrate:undo:all|migration:fresh|doctrine:(database|schema):drop)\b', does: destroy}
flyway liquibase dbmate goose migrate sqlx diesel atlas:
  style: long
  flags: path= database= dir= url= source= env=
  when:
    - {if: '~(^|\s)(clean|drop|drop-?all|reset|down|down-to)(\s|$)', does: destroy}
mix:
  when:
    - {if: '~^ecto\.(drop|reset)\b', does: destroy}
    - {if: '~^hex\.publish\b', does: publish}

security:
  when:
    - {if: 'w|g ~^find-', prints: secret}
    - {if: '~^(dump-keychain|export)\b', does: show_credential}
    - {if: '~^delete-', does: destroy}
secret-tool keyring keyctl kwallet-query:
  when:
    - {if: '~^(lookup|search|get|read|print|pipe)\b', prints: secret}
pass gopass:
  when:
    - {if: '~. !~^(ls|list|find|init|insert|generate|git|rm|help|version)\b', prints: secret}
    - {if: '~^rm\b', does: destroy}
op bw lpass doppler infisical:
  when:
    - {if: '~^(read|show|export|get|(item|document)\sget|list\sitems|secrets)\b', prints: secret}
  commands:
    run: {flags: env-file=use config|c= project|p= env= command=shell, operands: argv}
  operands: text...
sops ansible-vault:
  when:
    - {if: decrypt|d, prints: secret}
    - {if: '~^(decrypt|view)\b', prints: secret}
