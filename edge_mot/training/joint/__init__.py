"""The papers' joint network as a student, trained from an ImageNet backbone."""
