#!/bin/bash
# Boot Debian under qemu, with real systemd and no network, and do as docs/deploy.md says: scripts/check/systemd.sh [PACKAGE]
# With no PACKAGE, it builds one from the work tree, with YOLOX-Nano from ../shared. systemd_box.py has the steps.
# It needs root on x86-64 Debian, with debootstrap, qemu-system-x86 and python3-venv.
# The base system and a clone of 0.2.0 are kept in build/systemd, or the folder in CACHE. BOOTS chooses among the boots below.
set -euo pipefail
package=${1:+$(realpath "$1")}
cd "$(dirname "$0")/../.."
shared=${EDGE_MOT_SHARED:-$(dirname "$(pwd)")/shared}
mkdir -p "${CACHE:=build/systemd}"
cache=$(realpath "$CACHE")
base=$cache/base clone=$cache/clone media=$cache/media

if [ ! -d "$base" ]; then
    echo "== a base system, with no compiler or git"
    rm -rf "$base.new"
    debootstrap --variant=minbase --include=systemd,systemd-sysv,udev,dbus,linux-image-cloud-amd64,python3,tzdata,sudo,openssl \
        "$(. /etc/os-release && echo "$VERSION_CODENAME")" "$base.new" >"$cache/debootstrap.log"
    mv "$base.new" "$base"
fi
if [ ! -e "$clone.img" ]; then
    echo "== release 0.2.0, installed in a clone that will be /opt/edge-mot"
    rm -rf "$clone" && mkdir "$clone"
    git archive 624c59d | tar --extract --directory "$clone"
    PYTHON=/usr/bin/python3 "$clone/scripts/setup.sh"
    sed -i "s|$clone|/opt/edge-mot|g" "$clone"/.venv/{bin/edge-mot,lib/*/site-packages/__editable__*}
    mke2fs -q -F -t ext4 -d "$clone" "$clone.new" 2G >/dev/null && mv "$clone.new" "$clone.img"
fi

rm -rf "$media" "$cache/later" && mkdir -p "$media/frames"
if [ -z "$package" ]; then
    package=$(scripts/package.sh --model "$shared/models/yolox_nano.onnx" --no-pycuda --output "$media/built")
fi
cp "$package" "$media/first.deb"
rm -rf "$media/built"
echo "== the same under a later version, to upgrade to"
(
    mkdir -p "$cache/later" && cd "$cache/later"
    dpkg-deb --raw-extract "$media/first.deb" tree
    sed -i 's/^Version: .*/&+later/' tree/{DEBIAN,usr/lib/edge-mot/debian}/control
    echo later >"$(echo tree/usr/lib/edge-mot/lib/*/site-packages)/edge_mot/core/commit.txt"
    dpkg-deb --root-owner-group -Znone --build tree "$media/later.deb" >/dev/null
    tree/usr/lib/edge-mot/bin/python "$OLDPWD/scripts/check/systemd_camera.py" "$media/frames"
)
cp docs/deploy.md scripts/check/systemd_{box,camera}.py "$media"
mke2fs -q -F -t ext4 -d "$media" "$media.img" 2G >/dev/null
rm -rf "$media" "$cache/later"

echo box >"$base/etc/hostname"
printf '127.0.0.1 localhost box\n' >"$base/etc/hosts"
printf '/dev/vda / ext4 defaults 0 1\n/dev/vdb /media ext4 ro 0 0\n' >"$base/etc/fstab"
cat >"$base/etc/systemd/system/steps.service" <<'END'
[Unit]
SuccessAction=poweroff-force
FailureAction=poweroff-force
[Service]
ExecStart=/usr/bin/python3 -u /media/systemd_box.py ${BOOT}
StandardOutput=file:/dev/ttyS0
END
mke2fs -q -F -t ext4 -d "$base" "$base.img" 6G >/dev/null

# Boots from the disk $2 and runs the steps named $1. Killing qemu when they end is a power cut.
boot() {
    echo "== boot: $1 (at $SECONDS s)"
    # With -icount, the box's clock follows its instructions, so a busy host cannot set off its watchdogs.
    exec 3< <(exec qemu-system-x86_64 -accel tcg -icount shift=0 -rtc clock=vm -cpu Nehalem -m 3G -nic none -no-reboot \
        -display none -monitor none -serial stdio -kernel "$base"/boot/vmlinuz-* -initrd "$base"/boot/initrd.img-* \
        -append "root=/dev/vda console=ttyS0 quiet mitigations=off $unattended systemd.setenv=BOOT=$1" \
        -drive "if=virtio,format=raw,file=$2" -drive "if=virtio,format=raw,readonly=on,file=$media.img" \
        -drive "if=virtio,format=raw,snapshot=on,file=$clone.img" </dev/null)
    qemu=$!
    while IFS= read -r -t 3600 -u 3 line && [[ $line != "all steps passed"* ]]; do echo "${line%$'\r'}"; done
    [[ $line == "all steps passed"* ]] || exit 1
    kill -KILL "$qemu"
    wait "$qemu" 2>/dev/null || true
    qemu=
}
unattended="systemd.mask=serial-getty@ttyS0.service systemd.wants=steps.service" qemu=
trap '[ -z "$qemu" ] || kill -KILL "$qemu" 2>/dev/null' EXIT

for name in ${BOOTS:-new_box after_the_cut from_a_clone}; do
    case $name in
        new_box) cp --sparse=always "$base.img" "$cache/box.img" && boot "$name" "$cache/box.img" ;;
        after_the_cut) boot "$name" "$cache/box.img,snapshot=on" ;;
        from_a_clone) boot "$name" "$base.img,snapshot=on" ;;
        *) echo "there is no boot named $name" >&2 && exit 2 ;;
    esac
done
echo "passed, in $SECONDS s"
