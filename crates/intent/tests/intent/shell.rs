use std::path::Path;

use backstep_intent::shell::{Kind, Knowledge, analyze_argv};

use crate::disk::{CWD, Disk, check, describe};

#[test]
fn harmless_commands_are_read_only() {
    check(
        r#"
        ls -la ⇒ read
        echo "\$(rm x)" '$(rm y)' ⇒ read
        cd src && cat a.py | grep -n x | sort -u | head -5 ⇒ read
        git status && git log --oneline -5 2>&1 && git diff HEAD~ -- src >/dev/null ⇒ read
        git -C ../lib branch -a; git stash list; git config user.name; git remote -v ⇒ read
        find ~ -name '*.pdf' -exec wc -l {} + ⇒ read
        sed -n '1,20p;/^w/p' src/a.py; awk -F: '{print $1}' list.txt ⇒ read
        for f in src/*.py; do echo "$f: $(wc -l < "$f")"; done ⇒ read
        LC_ALL=C timeout 5 rg foo; command -v node; [[ -f .env ]] && echo yes ⇒ read
        find src -type f | xargs grep -l foo ⇒ read
    "#,
    );
}

#[test]
fn leaks_in_the_read_only_list_are_closed() {
    check(
        r#"
        sort -o ~/.bashrc list.txt ⇒ closed D:~/.bashrc
        sort -uo out list.txt ⇒ closed W:out
        sort --out=x list.txt ⇒ closed W:x
        sort --out x list.txt ⇒ open M:list.txt
        sort $FLAGS list.txt ⇒ open
        uniq list.txt out ⇒ closed W:out
        base64 -o out list.txt ⇒ closed W:out
        git log --output=/tmp/log ⇒ open M:/tmp/log
        git grep -Ovim x ⇒ open
        git -c core.pager=evil log ⇒ open
        git branch new ⇒ open W:.git
        find . -fprint ~/out ⇒ closed W:~/out
        find . -name nothing -delete ⇒ closed
        find . -name nothing -exec rm {} + ⇒ open
        sed 's/a/b/w /tmp/out' list.txt ⇒ open M:/tmp/out
        sed 'e rm x' list.txt ⇒ open
        awk '{print > "/tmp/out"}' list.txt ⇒ open M:/tmp/out
        rg --pre evil x ⇒ open
        env rm x ⇒ closed D:x
        ./ls ⇒ open
        PATH=. ls ⇒ open
        GIT_EXTERNAL_DIFF=evil git diff ⇒ open
        ls $(rm x) ⇒ closed D:x
        ls `rm x` <(rm y) ⇒ closed D:x D:y
        echo ${A:-$(rm x)} $((1 + $(rm y))) ⇒ open D:x D:y
        [[ -n $(rm x) ]] ⇒ closed D:x
        cat <<E⏎$(rm x)⏎E ⇒ closed D:x
        cat <<'E'⏎$(rm x)⏎E ⇒ read
        ( (rm x) ) ⇒ closed D:x
        ((rm x) ) ⇒ closed D:x
        cd src || rm x ⇒ closed D:x
        cd src && exit; rm x ⇒ open
        for f in $(true); do rm x; done ⇒ open
        echo x > /dev/sda ⇒ closed
        echo $(case a in a) rm ~/.bashrc;; esac) ⇒ open M:~/.bashrc
    "#,
    );
}

#[test]
fn redirects() {
    check(
        r#"
        echo x > 2024 ⇒ closed W:2024
        echo x >& .env ⇒ closed D:.env
        echo x >> ~/.bashrc 2>&1 ⇒ closed W:~/.bashrc
        echo x >| *.log &>> a 3<> b ⇒ closed D:debug.log W:a W:b
        { echo a; } > ~/out ⇒ closed W:~/out
        exec > ~/out ⇒ closed W:~/out
        echo x | tee >(cat > ~/a) -a ~/b ⇒ closed W:~/a W:~/b
        mkdir -p ~/new/deep && cat > ~/new/deep/a <<'E'⏎x⏎E ⇒ closed W:~/new W:~/new/deep/a
        cat <<E > "${HOME}/a"⏎x⏎E ⇒ closed W:~/a
        cat <<E > $(echo ~)/a && rm ${HOME}/b⏎x⏎E⏎rm c ⇒ closed D:c D:~/b W:~/a
    "#,
    );
}

#[test]
fn words_expand_as_in_bash() {
    check(
        r#"
        rm -rf "$HOME/Docs/tax" ../lib ⇒ closed D:~/Docs/tax D:~/lib
        D=notes; rm -rf "$D" '~' ⇒ closed D:notes D:~
        rm notes/* ⇒ closed D:notes/todo.md
        rm notes/.* 'src/*' ⇒ closed D:notes/.draft
        shopt -s dotglob; rm notes/* ⇒ closed D:notes/.draft D:notes/todo.md
        rm src/**/b.py ⇒ closed D:src/core/b.py
        rm src/**b.py ⇒ closed D:src/core/b.py D:src/cycle/core/b.py
        rm ~/Docs/*.[st]x? ⇒ closed D:~/Docs/my cv.txt
        rm ~/{a,b/{c,d}} x{01..02} ⇒ closed D:x01 D:x02 D:~/a D:~/b/c D:~/b/d
        f=~/a/b.tar.gz; rm ${f%.*} ${f%%.*} ${f##*/} ${f/tar/x} ⇒ closed D:b.tar.gz D:~/a/b D:~/a/b.tar D:~/a/b.x.gz
        a=(x "y z"); a+=(~/w); rm "${a[@]}" ⇒ closed D:x D:y z D:~/w
        v="a b"; rm $v ⇒ closed D:a D:b
        rm -rf "${CACHE:-$HOME/.cache}/x" ⇒ open D:~/.cache/x
        rm taxes/../x src/../y ⇒ closed D:taxes/../x D:y
        rm -- -f ⇒ closed D:-f
    "#,
    );
}

#[test]
fn unknown_parts_widen_or_are_reported() {
    check(
        r#"
        rm -rf "$DIR" ⇒ open ?
        rm -rf $(locate x) ⇒ open ?
        rm -rf ~/$NAME ⇒ open ?
        rm -rf ~/Docs/$NAME ⇒ open D:~/Docs
        rm -rf dist/$NAME ⇒ open M:dist
        cd "$DIR" && rm x ⇒ open ?
        touch log-$(date +%F) /tmp/x.$$ ⇒ open
        git ls-files | xargs rm ⇒ open
        t=$(mktemp -d); trap 'rm -rf "$t"' EXIT; cp .env "$t" ⇒ closed
        rm -rf ~/Docs/tax "unclosed ⇒ open M:~/Docs/tax
    "#,
    );
}

#[test]
fn control_flow() {
    check(
        r#"
        cd ~/Docs && rm -r tax ⇒ closed D:~/Docs/tax
        cd missing; rm x ⇒ closed D:missing/x D:x
        cd missing || exit 1; rm x ⇒ closed D:missing/x
        mkdir new; cd new; rm x ⇒ closed D:new/x W:new
        (cd ..; rm a); rm b ⇒ closed D:b D:~/a
        pushd ../lib; rm a; popd; rm b; cd src; cd -; rm c ⇒ closed D:b D:c D:~/lib/a
        if test -d x; then cd src; else cd notes; fi; rm a ⇒ closed D:notes/a D:src/a
        case $1 in a) D=x;; *) rm ~/y;; esac ⇒ closed D:~/y
        f() { local d=$1; rm -r ~/"$d"; }; f a; f b ⇒ closed D:~/a D:~/b
        f() { f; f; }; f ⇒ open
        for d in ~/Docs/*/; do [ -d "$d" ] || continue; rm -r "$d"; done ⇒ closed D:~/Docs/tax
        for ((i=0; i<3; i++)); do rm -r ~/Docs/$i; done ⇒ open D:~/Docs
        while true; do cd ..; done; rm x ⇒ open D:x D:~/x ?
        while IFS= read -r f; do rm "$f"; done < list.txt ⇒ closed D:~/Docs/my cv.txt D:~/lib/main.go
        sleep 9 & ⇒ read &
        sleep 9 & wait ⇒ read
        (serve &); wait ⇒ open &
        setsid serve ⇒ open &
    "#,
    );
}

#[test]
fn listers_feed_other_programs() {
    check(
        r#"
        find ~ -name '*.pdf' -delete ⇒ closed D:~/Docs/tax/2023.pdf
        find ~/Docs -name '*.pdf' | xargs rm ⇒ closed D:~/Docs/tax/2023.pdf
        find ~/Docs -type f -print0 | xargs -0 -n1 rm ⇒ closed D:~/Docs/my cv.txt D:~/Docs/tax/2023.pdf
        find . -path ./src -prune -o \( -name '*.py' -o -iname '*.LOG' \) -exec rm {} \; ⇒ closed D:debug.log D:tools/wipe.py
        find build -type f -delete ⇒ open M:build
        find ~/Docs -mindepth 1 -maxdepth 1 ! -name tax -mtime +3 -delete ⇒ closed D:~/Docs/my cv.txt
        find src -name a.py -execdir mv {} z \; ⇒ closed D:src/a.py W:src/z
        find -L src -name b.py -exec sh -c 'rm "$1"' _ {} \; ⇒ closed D:src/core/b.py
        find ~/Docs -name '*.txt' -print0 | while read -r -d '' f; do rm "$f"; done ⇒ closed D:~/Docs/my cv.txt
        ls ~/Docs/tax | head -1 | xargs -I{} rm ~/Docs/tax/{} ⇒ closed D:~/Docs/tax/2023.pdf
        printf '%s\n' a ~/b | xargs rm ⇒ closed D:a D:~/b
        grep -rl x ~/Docs | xargs sed -i s/a/b/ ⇒ open W:~/Docs
        rm "$(dirname "$(pwd)")/x" $(git rev-parse --show-toplevel)/y ⇒ closed D:y D:~/x
        rm $(head -1 list.txt | grep -v cv | tail -n1) ⇒ closed D:cv.txt D:~/Docs/my D:~/lib/main.go
    "#,
    );
}

#[test]
fn writers_name_exactly_what_they_change() {
    check(
        r#"
        cp .env ~/Docs ⇒ closed W:~/Docs/.env
        cp -t ~/Docs .env list.txt ⇒ closed W:~/Docs/.env W:~/Docs/list.txt
        cp .env ~/.bashrc ⇒ closed D:~/.bashrc
        cp -a notes/. ~/Docs ⇒ closed W:~/Docs/.draft W:~/Docs/todo.md
        mv notes/ ~/Docs ⇒ closed D:notes W:~/Docs/notes
        mv -T notes ~/Docs ⇒ closed D:notes D:~/Docs
        ln -sfn src taxes ⇒ closed D:taxes
        rm taxes && ln -s .env taxes ⇒ closed D:taxes
        ln -s ~/Docs d && rm -r d/tax ⇒ closed D:~/Docs/tax W:d
        rsync -a --delete src/ ~/Docs/ ⇒ closed D:~/Docs
        rsync -a src ~/Docs ⇒ closed W:~/Docs/src
        rsync -a src host:/srv ⇒ open
        sed -Ei.bak 's/a/b/' ~/.bashrc ⇒ closed W:~/.bashrc W:~/.bashrc.bak
        sed -i '' -e s/a/b/ .env ⇒ closed W:.env
        perl -pi -e 's/a/b/' ~/.bashrc ⇒ open W:~/.bashrc
        chmod -R 777 src; chmod -x .env ⇒ closed W:.env W:src
        truncate -s 0 .env; dd if=/dev/zero of=~/.bashrc ⇒ closed D:.env D:~/.bashrc
        mkdir -p ~/Docs ⇒ closed
        tar xzf a.tgz -C ~/Docs ⇒ open M:~/Docs
        tar -czf ~/a.tgz ~/Docs ⇒ open W:~/a.tgz
        gzip debug.log ⇒ closed D:debug.log W:debug.log.gz
        curl -sSLo ~/tool https://example.com/tool ⇒ open W:~/tool
        npx prettier --write . '../lib/**/*.go' .env ⇒ open M:~/lib W:.env
    "#,
    );
}

#[test]
fn unknown_programs_mention_only_paths() {
    check(
        r#"
        tool ~/Docs --out=../lib/new.go node_modules ⇒ open M:node_modules M:~/Docs M:~/lib/new.go
        tool origin/main 1.2.3 me@example.com https://a.b/c / . /api/users /proc/1 ⇒ open
        tool /tmp/ghp_0123456789abcdefghijABCDEFGHIJ --password /tmp/hunter2 ⇒ open
        docker run -v ~/Docs:/data image ⇒ open M:~/Docs
        cd ../lib && cargo test ⇒ open in:~/lib
    "#,
    );
}

#[test]
fn wrappers_and_scripts() {
    check(
        r#"
        sudo -u me env A=1 nice -n 5 timeout 9 /bin/rm ~/x ⇒ closed D:~/x
        env -C ../lib rm x ⇒ closed D:~/lib/x
        bash -ec 'rm "$1"' _ ~/x ⇒ closed D:~/x
        eval "rm ~/x" ⇒ closed D:~/x
        bash <<E⏎rm ~/x⏎E ⇒ closed D:~/x
        curl example.com | sh ⇒ open
        . tools/vars.sh; rm -r $OUT ⇒ open D:~/Docs/tax
        tools/wipe.sh Docs ⇒ open D:~/Docs
        cat > new.sh <<'E'⏎rm ~/x⏎E⏎sh new.sh ⇒ open D:~/x W:new.sh
        sh tools/again.sh ⇒ open
        npm run all ⇒ open D:debug.log D:dist D:~/Docs/tax
        cd src && yarn wipe notes ⇒ open D:notes in:src
        npm run loop ⇒ open
        pnpm -C ../lib exec rimraf x ⇒ open D:~/lib/x in:~/lib
        make ⇒ open W:built
        make -j 4 clean OUT=notes ⇒ open D:debug.log D:notes D:~/Docs/tax
        make sub ⇒ open D:~/lib/main.go in:~/lib
    "#,
    );
}

#[test]
fn inline_code() {
    check(
        r##"
        python3 -c "import shutil; shutil.rmtree('../lib'); shutil.rmtree('notes')" ⇒ open D:notes D:~/lib
        python3.12 -c "os.remove(os.path.expanduser('~/.bashrc'))" ⇒ open D:~/.bashrc
        python - <<E⏎p = Path.home() / "Docs" / "tax"⏎(p / "2023.pdf").unlink()⏎E ⇒ open D:~/Docs/tax/2023.pdf M:~/Docs/tax
        python -c "open(os.path.join(os.environ['HOME'], '.bashrc'), 'a').write('x')" ⇒ open W:~/.bashrc
        python -c 'h = os.getenv("HOME"); open(f"{h}/new", mode="w")' ⇒ open W:~/new
        python -c "print('/'.join(x), a + '/' + b, open('../lib/main.go').read())" ⇒ open
        python -c "for f in Path('../Docs').rglob('*.pdf'): f.unlink()" ⇒ open D:~/Docs/tax/2023.pdf
        python -c "subprocess.run(['rm', '../x']); os.system('rm ~/y')" ⇒ open D:~/x D:~/y
        python -c "c = sqlite3.connect('../lib/dev.db')" ⇒ open M:~/lib/dev.db
        python -m black ~/.bashrc ⇒ open W:~/.bashrc
        tools/wipe.py ../lib ⇒ open D:~/lib
        node -e "fs.writeFileSync('node_modules/dep/index.js', '')" ⇒ open D:node_modules/dep/index.js
        node -e "require('fs').rmSync(path.join(require('os').homedir(), 'Docs'), {recursive: true})" ⇒ open D:~/Docs
        node -e 'fs.unlinkSync(`${process.env.HOME}/.bashrc`)' ⇒ open D:~/.bashrc
        perl -e 'unlink "$ENV{HOME}/.bashrc"; open(F, ">>../x")' ⇒ open D:~/.bashrc W:~/x
        ruby -e 'FileUtils.rm_rf "#{Dir.home}/Docs"' ⇒ open D:~/Docs
    "##,
    );
}

#[test]
fn git() {
    check(
        r#"
        cd src && git reset --hard ⇒ open D:.! W:.git in:src
        git reset HEAD~ ⇒ open W:.git
        git clean -fd ⇒ open D:.!
        git clean -fdx ⇒ open D:.
        git checkout main ⇒ open D:.! W:.git
        git checkout -b topic ⇒ open W:.git
        git checkout HEAD -- 'src/*.py' ⇒ open D:src! W:.git
        git restore --staged src ⇒ open W:.git
        git stash -a ⇒ open D:. W:.git
        git stash -m list ⇒ open D:.! W:.git
        tool ".backup /home/me/.bashrc" ⇒ open M:~/.bashrc
        git stash drop && git gc --prune=now ⇒ open D:.git
        git -C ../lib checkout . ⇒ open D:~/lib! W:~/lib/.git in:~/lib
        git worktree remove -f ../lib ⇒ open D:~/lib W:.git
        git clone https://example.com/x.git ~/x ⇒ open W:~/x
        git config --global user.name me ⇒ open W:~/.config/git/config W:~/.gitconfig
        git commit -m "$(cat <<'EOF'⏎1) it's (odd⏎EOF⏎)" && rm ~/x ⇒ open D:~/x W:.git
    "#,
    );
}

#[test]
fn only_writes_follow_a_final_link() {
    let follows = |command| Disk::new().analyze(command).targets[0].follow;
    assert!(follows("echo > taxes") && follows("rm -r taxes/") && follows("chmod 700 taxes"));
    assert!(!follows("rm taxes") && !follows("ln -sfn src taxes"));
}

#[test]
fn programs_are_listed_without_wrappers() {
    let programs = Disk::new().analyze("sudo env A=1 npx backstep@1 approve 7; sh -c 'psql -c x'").programs;
    assert_eq!(
        programs,
        [vec!["backstep", "approve", "7"], vec!["sh", "-c", "psql -c x"], vec!["psql", "-c", "x"]]
    );
}

#[test]
fn argv_is_not_expanded() {
    let argv = ["rm", "$HOME", "a b"].map(Into::into);
    let footprint = analyze_argv(&argv, Path::new(CWD), &Knowledge::builtin(), &Disk::new());
    assert_eq!(describe(&footprint), "closed D:$HOME D:a b");
}

#[cfg(unix)]
#[test]
fn names_are_bytes() {
    use std::os::unix::ffi::OsStrExt;
    let path = Path::new(std::ffi::OsStr::from_bytes(b"/home/me/Docs/caf\xe9"));
    let mut disk = Disk::new();
    disk.put(path, Kind::File, "");
    for command in [r"rm ~/Docs/$'caf\xe9'", "rm ~/Docs/caf?", "find ~ -name 'caf*' | xargs rm"] {
        assert_eq!(disk.analyze(command).targets[0].path, path, "{command}");
    }
}

#[test]
fn a_command_that_only_reads_lists_nothing() {
    let disk = Disk::new();
    assert!(disk.analyze("find ~ -name x | xargs cat | wc -l").read_only);
    assert_eq!(disk.listings.get(), 0);
}

#[test]
fn the_deadline_cuts_globs_but_not_plain_names() {
    let mut disk = Disk::new();
    disk.expired = true;
    assert_eq!(describe(&disk.analyze("rm ~/**/x ~/y")), "open D:~/y ?");
    assert_eq!(describe(&disk.analyze("find ~ -name x -delete")), "open ?");
}

#[test]
fn unresolved_words_are_redacted() {
    assert_eq!(Disk::new().analyze("rm $X --password=hunter2").unresolved, ["rm $X --password=[redacted]"]);
}
