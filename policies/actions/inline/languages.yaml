# The functions that matter in each language, by meaning.
#
# A name is module.name, or name when written alone, or .name on anything or alone.
# A meaning that ends in _self applies to what the function is a method of.
python:
  comments: "#"
  triple_quotes: true
  concat: "+"
  calls:
    open: open io.open codecs.open builtins.open gzip.open .open
    read: .read_csv .read_json .dotenv_values
    read_self: .read_text .read_bytes
    write: os.truncate .to_csv
    write_self: .write_text .write_bytes .touch
    permissions: os.chmod os.chown
    delete: os.remove os.unlink os.rmdir os.removedirs
    delete_self: .unlink .rmdir
    delete_tree: .rmtree .send2trash
    copy: shutil.copy shutil.copy2 shutil.copyfile shutil.copytree os.link
    move: shutil.move os.rename os.replace
    dir: os.chdir
    url: >-
      .urlopen .urlretrieve .Request requests.get requests.post requests.put requests.patch requests.delete requests.head
      requests.request httpx.get httpx.post httpx.put httpx.delete httpx.request session.get session.post client.get client.post
    shell: >-
      os.system os.popen subprocess.run subprocess.call .check_call .check_output .Popen .getoutput .getstatusoutput pty.spawn
      .create_subprocess_shell
    exec: os.execv os.execvp os.execl os.execlp .create_subprocess_exec
    eval: exec eval
    sql: .execute .executescript .executemany
    destroy: .drop_all .drop_database .flushall .flushdb .delete_bucket .terminate_instances .delete_db_instance .delete_table
    print: print .pprint
    same: dict json.dumps str .expanduser .abspath .realpath .normpath .resolve .absolute .strip .fspath sorted list
    join: path.join .Path .PurePath .PosixPath
    home: Path.home
    cwd: os.getcwd Path.cwd
    temp: .mkdtemp .mktemp .gettempdir .TemporaryDirectory
    variable: os.getenv environ.get
    module: __import__ .import_module
    split: shlex.split
    split_self: .split
    glob: glob.glob glob.iglob glob
    glob_self: .glob .rglob
    names: os.listdir
javascript:
  comments: // /*
  regexps: true
  concat: "+"
  calls:
    open: .openSync fs.open promises.open
    read: .readFileSync .readFile .createReadStream .readTextFile .readTextFileSync Bun.file
    write: >-
      .writeFileSync .writeFile .appendFileSync .appendFile .createWriteStream .writeTextFile .writeTextFileSync .truncateSync
      Bun.write
    permissions: .chmodSync fs.chmod
    delete: .unlinkSync .unlink .rmSync .rm .rmdirSync .rmdir Deno.remove
    delete_tree: .removeSync .emptyDirSync .rimraf rimraf.sync .rimrafSync fs-extra.remove
    copy: .copyFileSync .copyFile .cpSync fs.cp
    move: .renameSync fs.rename promises.rename
    dir: process.chdir
    url: .fetch http.get https.get http.request https.request axios axios.get axios.post axios.put axios.delete got .goto
    shell: .execSync child_process.exec exec .execaCommand shelljs.exec
    exec: .spawnSync .spawn .execFileSync .execFile execa
    eval: eval Function .runInThisContext
    sql: .query .$executeRawUnsafe db.exec db.run
    # The MongoDB shell is JavaScript too.
    destroy: .dropDatabase .drop .flushall .flushAll
    destroy_all: .deleteMany
    print: console.log console.error stdout.write
    same: JSON.stringify String .URL .normalize
    same_self: .toString .trim
    join: path.join path.resolve join resolve
    home: .homedir
    cwd: process.cwd
    temp: .tmpdir .mkdtempSync
    variable: env.get
    module: require import
    names: .readdirSync
perl:
  comments: "#"
  backticks: true
  regexps: true
  bare_calls: true
  concat: "."
  calls:
    open: open
    read: .read_file .slurp
    delete: unlink rmdir
    delete_tree: .rmtree .remove_tree
    copy: .copy
    move: rename .move
    dir: chdir
    url: get Simple.get .getstore .getprint ua.get
    shell: system exec
    glob: glob
ruby:
  comments: "#"
  backticks: true
  regexps: true
  bare_calls: true
  concat: "+"
  calls:
    open: open File.open File.new URI.open
    read: File.read IO.read File.readlines IO.readlines File.binread File.foreach
    write: File.write IO.write File.binwrite
    delete: File.delete File.unlink FileUtils.rm FileUtils.rm_f Dir.rmdir Dir.delete
    delete_tree: .rm_rf .rm_r .remove_dir .remove_entry .rmtree
    copy: FileUtils.cp FileUtils.cp_r
    move: FileUtils.mv File.rename
    dir: Dir.chdir
    url: HTTP.get HTTP.get_response HTTP.post HTTP.post_form
    shell: system exec spawn Kernel.system Kernel.exec IO.popen .capture2 .capture3 .popen3
    eval: eval
    sql: .execute
    destroy: .delete_all .destroy_all
    same: File.expand_path URI URI.parse
    join: File.join
    home: Dir.home
    cwd: Dir.pwd
    glob: Dir.glob
php:
  comments: "// # /*"
  backticks: true
  concat: "."
  calls:
    open: fopen file_get_contents file readfile
    write: file_put_contents
    delete: unlink rmdir
    copy: copy
    move: rename
    dir: chdir
    url: curl_init
    shell: system exec shell_exec passthru popen proc_open
    eval: eval
    sql: .query .exec
    variable: getenv
    glob: glob
awk:
  comments: "#"
  regexps: true
  concat: "+"
  calls:
    shell: system
