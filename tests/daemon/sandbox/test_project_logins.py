"""A project's settings file is a secret file for as long as it holds a login."""

import base64
import json

import pytest

from shellgate import RefusedError
from tests.support.logins import PASSWORD
from tests.support.sandboxing import GIT
from tests.support.waiting import read_until, wait_until

REMOTE = f"https://tester:{PASSWORD}@example.test/a.git"
FILES = {
    ".envrc": f"export API_TOKEN={PASSWORD}\n",
    ".mcp.json": json.dumps({"env": {"API_KEY": PASSWORD}}, indent=2),
    "app/.npmrc": f"fund=false\n//example.test/:_authToken={PASSWORD}\n",
    "app/.bundle/config": f'BUNDLE_EXAMPLE__TEST: "tester:{PASSWORD}"\n',
}


def repository(box):
    box.host(f"git init -q -b main; {GIT} commit -q --allow-empty -m a; git remote add origin {REMOTE}")
    return box.workspace / ".git/config"


def shown(result):
    """Reversed on its way out, so that no mask can hide a leak from the test."""
    return "\n".join(line[::-1] for line in result.stdout.splitlines())


def test_no_program_reads_a_login(box):
    repository(box)
    box.write(FILES)
    names = " ".join([*FILES, ".git/config"])
    routes = f"cat {names}; git config -l; grep -r '' .; tar cf - . | tar xOf -; cp -r app b; cat b/.npmrc"
    text = shown(box.job(f"({routes}) 2>&1 | rev"))
    assert PASSWORD not in text
    assert "fund=false" in text and "@example.test/a.git" in text


@pytest.mark.parametrize("name", FILES)
def test_a_command_that_names_the_file_is_told_the_need(box, name):
    box.write(FILES)
    with pytest.raises(RefusedError, match=r"project-logins.*secret:"):
        box.run(f"cat {name}")
    result, questions = box.approve(f"cat {name}", needs=[f"secret:{name}"])
    assert questions == 1 and "[masked]" in result.stdout and PASSWORD not in result.stdout


def test_a_file_is_hidden_from_the_moment_that_it_gains_a_login(box):
    box.write({".envrc": "layout python\nexport TOKEN=$(pass show work)\n"})
    assert "layout" in box.run("cat .envrc").stdout
    box.host(f"echo export API_TOKEN={PASSWORD} >> .envrc")
    assert PASSWORD not in shown(box.job("rev .envrc"))
    box.host("echo layout node > .envrc")
    assert box.job("cat .envrc").stdout == "layout node\n"


def test_so_it_is_from_a_job_that_is_running(box):
    box.write({".npmrc": "fund=false\n"})
    script = "echo up; until grep -q hidden-login .npmrc; do sleep 0.05; done; rev .npmrc"
    box.write({"job.sh": script})
    with box.client.execute("bash job.sh") as stream:
        read_until(stream, "up")
        box.host(f"echo _authToken={PASSWORD} >> .npmrc")
        assert "=nekoThtua_" in read_until(stream, "nekoThtua")


def test_what_is_committed_stays_visible(box):
    repository(box)
    box.write({".envrc": FILES[".envrc"]})
    box.host(f"git add -A; {GIT} commit -qm b")
    box.host("echo layout go >> .envrc")
    assert shown(box.run("rev .envrc")) == FILES[".envrc"] + "layout go"
    assert box.run(f"{GIT} commit -qam c").exit_code == 0


def test_a_tracked_npmrc_is_shown_as_committed_with_no_question(box):
    repository(box)
    box.write({".npmrc": "fund=false\n"})
    box.host(f"git add -A; {GIT} commit -qm b; echo _authToken={PASSWORD} >> .npmrc")
    result = box.job("python3 -c \"print(open('.npmrc').read().strip())\"; git diff")
    assert (result.stdout, result.exit_code) == ("fund=false\n", 0)


def test_git_edits_its_config_and_keeps_the_logins(box):
    config = repository(box)
    box.host(f"git remote add fork {REMOTE.replace(PASSWORD, 'other-5d1e77')}")
    box.host(f"git config http.extraheader 'AUTHORIZATION: basic {PASSWORD}'")
    before = config.read_text()
    edits = (
        "git config user.name A && git config user.email a@example.test && git branch b && git branch -d b"
    )
    result = box.run(f"{edits} && git config user.name && git remote -v | rev")
    assert (result.exit_code, result.stdout.split("\n")[1]) == (0, "A"), result.summary
    assert PASSWORD not in shown(result)
    assert config.read_text() == before + "[user]\n\tname = A\n\temail = a@example.test\n"
    assert box.run("git config user.email").stdout == "a@example.test\n"


def test_an_allow_for_the_folder_opens_no_login_and_one_for_the_file_does(box):
    repository(box)
    box.write({".npmrc": f"_authToken={PASSWORD}\n"})
    box.use({"decision": "allow", "read": [str(box.home.path), "./.npmrc"]})
    text = shown(box.job("(git remote get-url origin; cat .npmrc) | rev"))
    assert text == f"{REMOTE.replace(PASSWORD, 'hidden-login-1')}\n_authToken={PASSWORD}"


def test_a_placeholder_gives_no_login_in_another_place(box):
    config = repository(box)
    before = config.read_text()
    elsewhere = "git remote add b $(git remote get-url origin | sed s/example/other/)"
    result = box.job(f'git config user.name "$(git remote get-url origin)"; {elsewhere}')
    assert config.read_text() == before and "would lose a login" in result.summary


def test_a_relative_submodule_gets_the_login_and_git_init_changes_nothing(box):
    config = repository(box)
    box.write({".gitmodules": '[submodule "lib"]\npath = lib\nurl = ../lib.git\n'})
    box.host("git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib")
    before = config.read_text()
    result = box.job("git init -q && git submodule -q init && git config submodule.lib.url | rev")
    assert (result.exit_code, shown(result)) == (0, "https://tester:hidden-login-1@example.test/lib.git")
    assert config.read_text().startswith(before) and REMOTE.replace("a.git", "lib.git") in config.read_text()
    assert "hidden" not in result.summary


def test_an_approved_command_deletes_a_clone_that_has_one(box):
    box.host(f"git init -q a; git -C a remote add origin {REMOTE}")
    assert box.approve("mv a/.git a/plain")[0].exit_code != 0
    result = box.approve("rm -rf a")[0]
    assert result.exit_code == 0 and not (box.workspace / "a").exists(), result.summary


def test_a_write_that_fails_names_the_need(box):
    box.write({".npmrc": f"_authToken={PASSWORD}\n"})
    assert "secret:" in box.run("echo fund=false >> .npmrc").summary
    box.approve("echo fund=false >> .npmrc", needs=["secret:.npmrc"])
    assert (box.workspace / ".npmrc").read_text() == f"_authToken={PASSWORD}\nfund=false\n"


def test_a_diff_shows_no_login_that_a_file_once_held(box):
    box.write({"deep/.npmrc": "_authToken=once-3a2b3c4d5e\n"})
    box.set_policy({"extends": "standard"})
    result, _ = box.approve("rm -r deep", needs=["unconfined"], sandbox=None)
    assert "-_authToken=hidden-login-1" in box.client.get_changes(result.execution_id, diff=True).diff


def test_other_files_of_the_same_name_are_stored_and_archived(box):
    repository(box)
    box.write({**FILES, ".kube/config": "token: made-up", "config/a": "", "app/config": "", ".npmrc": ""})
    assert box.run("git add -A && git ls-files").stdout.split() == [".npmrc", "app/config", "config/a"]
    archived = box.run("tar cf - --exclude=.git . | tar tf -").stdout.split()
    assert {"./.npmrc", "./config/a", "./app/config"} <= {*archived} and "./.kube/config" not in archived


@pytest.mark.parametrize(
    "command",
    [
        "tar cf - app | tar tf -",
        "tar cf - -C app . | tar tf -",
        "cd app && git init -q && git add -A && git ls-files",
    ],
)
def test_git_and_tar_leave_hidden_files_out_wherever_they_start(box, command):
    box.write({f"app/{name}": FILES[".envrc"] for name in (".envrc", ".npmrc", ".kube/config")})
    box.write({"app/config/credentials/production.key": "made-up", "app/config/kept": ""})
    result = box.run(command)
    files = [name.rpartition("/")[2] for name in result.stdout.split() if not name.endswith("/")]
    assert (files, result.stderr) == (["kept"], "")


def test_what_only_may_be_a_login_is_masked(box):
    box.write({".envrc": "export CACHE_KEY=maybe1234\n"})
    assert box.run("cat .envrc").stdout == "export CACHE_KEY=[masked]\n"


def test_a_command_keeps_the_login_that_it_wrote_itself(box):
    box.host("git init -q")
    script = f"echo _authToken={PASSWORD} > .npmrc; git remote add origin {REMOTE}"
    box.write({"job.sh": f"{script}; echo up; read _; git remote -v | rev; rev .npmrc"})
    with box.client.execute("bash job.sh", keep_stdin_open=True) as stream:
        wait_until(lambda: PASSWORD in (box.workspace / ".git/config").read_text(), "the remote")
        assert PASSWORD not in shown(box.run("git remote -v | rev"))
        box.client.send_input(next(stream).execution_id, "\n")
        assert shown(stream.collect()).count(PASSWORD) == 3


@pytest.mark.parametrize("way", ["url", "header"])
def test_an_approved_push_gets_the_login_and_its_question_says_so(user, way):
    url = user.new_project("https")
    header = base64.b64encode(f"tester:{PASSWORD}".encode()).decode()
    user.host(
        f"git remote set-url origin {url.replace('://', f'://tester:{PASSWORD}@')}"
        if way == "url"
        else f"git config http.extraheader 'AUTHORIZATION: Basic {header}'"
    )
    user.host("git config credential.helper ''")
    result, [question] = user.ask("git push -u origin main", [True])
    assert result.exit_code == 0, result.summary
    assert f"can read {user.workspace}/.git/config" in question[0].reason
    assert user.branches("origin") == ["main"]
    assert user.run("git config branch.main.merge").stdout == "refs/heads/main\n"


def test_an_approved_install_gets_the_projects_login(user):
    address = user.registry.url.removeprefix("http:")
    user.write(
        {".npmrc": f"registry=http:{address}/\n{address}/:_authToken={PASSWORD}\n", "package.json": "{}"}
    )
    _, [question] = user.ask("npm install --no-audit thing", [True])
    assert f"can read {user.workspace}/.npmrc" in question[0].reason
    assert "GET /thing" in user.registry.admitted


@pytest.mark.parametrize("how", ["rule", "setting"])
def test_an_install_gets_no_file_that_the_user_has_hidden(user, how):
    user.write({".npmrc": f"_authToken={PASSWORD}\n"})
    if how == "rule":
        user.use({"decision": "deny", "read": ".npmrc"})
    else:
        user.use(sandbox={"hidden": [str(user.workspace / ".npmrc")]})
    user.write({"package.json": json.dumps({"scripts": {"prepare": "rev .npmrc; echo looked"}})})
    result, _ = user.ask("npm install --no-audit --offline", [True])
    assert "looked" in result.stdout and "_authToken" not in shown(result)
